/* `stepscope serve` and `start`: the ports, the loop and the stores, from start to stop. */
#pragma once

int serve_command(int argc, char **argv);
int serve_start_command(int argc, char **argv);
