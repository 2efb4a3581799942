/* The commands of the program that are clients of a server. */
#pragma once

int run_command(int argc, char **argv);
int reproduce_command(int argc, char **argv);
int jobs_command(int argc, char **argv);
int show_command(int argc, char **argv);
int debug_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int export_command(int argc, char **argv);
int mcp_command(int argc, char **argv);
int check_command(int argc, char **argv);
int diff_command(int argc, char **argv);
