#include "streams/debugger/command.h"

struct command *command_new(enum command_kind kind)
{
    struct command *command = xcalloc(1, sizeof *command);
    command->kind = kind;
    command->references = 1;
    return command;
}

struct command *command_pin(struct command *command)
{
    command->references++;
    return command;
}

void command_release(struct command *command)
{
    if (!command || --command->references)
        return;
    arena_release(&command->arena);
    free(command);
}

void command_push(struct command_queue *queue, struct command *command)
{
    command->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = command;
    queue->last = command;
    queue->count++;
}

struct command *command_pop(struct command_queue *queue)
{
    struct command *command = queue->first;
    if (!command)
        return NULL;
    queue->first = command->next;
    if (!--queue->count)
        queue->last = NULL;
    return command;
}

void command_queue_append(struct command_queue *queue, struct command_queue *from)
{
    for (struct command *command; (command = command_pop(from));)
        command_push(queue, command);
}

void command_queue_clear(struct command_queue *queue)
{
    for (struct command *command; (command = command_pop(queue));)
        command_release(command);
}
