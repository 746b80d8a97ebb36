/* A template of [[auto_labels]]: text with placeholders such as {Class} or {method:pascal}. */
#pragma once

#include "converter/transform/pattern.h"

typedef struct LabelTemplate LabelTemplate;

/* Errors begin with `origin`, the file and line. */
LabelTemplate *label_template_new(const char *origin, const char *text, GError **error);
void label_template_free(LabelTemplate *template);

/* If the template fits the start of `text`, sets new texts: that start, and the label's name. */
PatternResult label_template_apply(LabelTemplate *template, const char *text,
                                   const char *name_template, char **prefix, char **name,
                                   GError **error);
