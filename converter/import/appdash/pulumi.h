/* What Pulumi adds to a span's name: the resource type or the function that a request is about. */
#pragma once

/* From a log message of a span of that name. NULL if it says nothing of the kind. To be freed. */
char *pulumi_decorator(const char *span_name, const char *message);
