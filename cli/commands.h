/* The list of kp's commands. */
#pragma once

#include "cli/command.h"

/* Every command, in the order of the help. Ends with NULL. */
extern const struct command *const commands[];

/* The command that @words start with. Leaves *@words at its last word. */
const struct command *command_find(char ***words, GError **error);
