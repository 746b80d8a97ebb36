/* The scripts and style sheets of converter/web/, as an output embeds them. */
#pragma once

/* A new text. Joined, modules share one scope, so they lose their imports and exports. */
char *web_sources_join(const char *const *sources);
