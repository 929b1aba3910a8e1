/* What both programs do first. */
#pragma once

/* Takes the character set from the locale, and sets the name that messages and --help use. */
void program_init(const char *name);
