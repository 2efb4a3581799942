/* The trainer_state.json of Hugging Face's Trainer.
 *
 * Each checkpoint repeats the whole history so far. An entry is known by a hash of itself and all before it,
 * so it is taken once, and the entries of a rewind or a rerun are still new. All the files fill one track. */
#include "base/task.h"
#include "proto/hparams.h"
#include "proto/json_file.h"
#include "streams/runs/ingest.h"

#define LARGEST_STATE (256 * MIB)

static const char *const SETTINGS[] = { "train_batch_size", "num_train_epochs", "max_steps" };

struct trainer_state {
    struct input input;
    struct json_file json;
    const struct json_node *history, *next;
    uint64_t hash;
};

static void end_state(void *subject)
{
    struct trainer_state *state = subject;
    input_close(&state->input);
    json_file_free(&state->json);
}

/* FNV-1a, over the words, so that the layout does not count. */
static uint64_t hash_entry(uint64_t hash, const struct json_node *entry)
{
    for (const struct json_node *node = entry; node < entry + entry->size; node++) {
        struct span word = node->size > 1 ? SPAN("") : json_index_word(node);
        for (size_t i = 0; i <= word.len; i++)
            hash = (hash ^ (i < word.len ? (unsigned char)word.ptr[i] : 0xff)) * 0x100000001b3;
    }
    return hash;
}

static bool is_new(struct run *run, uint64_t hash)
{
    struct span key = { (const char *)&hash, sizeof hash };
    bool added;
    struct map_entry *entry = map_insert(&run->trainer_entries, key, &added);
    if (added)
        entry->key = arena_copy(&run->arena, key).ptr;
    return added;
}

static bool take_entry(struct ingest *ingest, const struct json_node *entry)
{
    const struct json_node *step = json_index_is_object(entry) ? json_index_get(entry, "step") : NULL;
    if (!json_index_is_number(step) || fabs(json_index_number(step)) >= 0x1p63)
        return false;
    ingest->event.step = (int64_t)json_index_number(step);
    struct arena scratch = { 0 };
    JSON_INDEX_FOREACH (member, entry) {
        double value;
        if (member == step || json_index_is(member, "null"))
            continue;
        struct span name = json_index_text(member - 1, &scratch);
        if (span_to_double(json_index_word(member), &value))
            ingest_scalar(ingest, name, value);
        else
            run_skip(ingest->run, "values of %.*s, which are not numbers", SPAN_ARGS(name));
    }
    arena_release(&scratch);
    return true;
}

static void take_settings(struct log_file *file, const struct json_node *root)
{
    const struct json_node *trial = json_index_get(root, "trial_params");
    json_t *settings = trial ? hparams_from_json((struct span){ trial->text, trial->len }) : NULL;
    file->lineage.user = settings ? settings : json_object();
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const struct json_node *value = json_index_get(root, SETTINGS[i]);
        if (json_index_is_number(value))
            json_object_set_new(file->lineage.user, SETTINGS[i], hparams_value(json_index_word(value)));
    }
}

/* A file that does not parse is being written, most likely, and is read again when it changes. */
static enum outcome parse_step(struct log_file *file, struct trainer_state *state)
{
    struct error ignored;
    enum outcome outcome = FAILED;
    if (state->json.text.len <= LARGEST_STATE &&
        (state->input.file || input_open(&state->input, file->path, file->name, &ignored)))
        outcome = json_file_step(&state->json, &state->input, &ignored);
    if (outcome == FAILED) {
        bool is_large = state->json.text.len > LARGEST_STATE;
        file->reader.unfinished =
            (struct damage){ is_large ? "the file is too large" : "the file is not whole JSON" };
    } else if (outcome == DONE) {
        const struct json_node *root = json_index_is_object(state->json.root) ? state->json.root : NULL;
        const struct json_node *history = json_index_get(root, "log_history");
        state->history = json_index_is_array(history) ? history : NULL;
        state->next = json_index_first(state->history);
        if (!state->history)
            file->passed_over = "has no log_history";
        take_settings(file, root);
    }
    return outcome;
}

enum outcome ingest_trainer(struct ingest *ingest, int fd)
{
    (void)fd; /* proto/input.h opens it */
    struct log_file *file = ingest->file;
    struct trainer_state *state = file->state;
    if (!state) {
        state = file->state = ARENA_NEW(&file->arena, struct trainer_state);
        state->hash = 0xcbf29ce484222325;
        arena_defer(&file->arena, end_state, state);
    }
    while (!state->json.root && !file->reader.unfinished.reason && !file->reader.offset)
        if (parse_step(file, state) == AGAIN && !task_has_time())
            return AGAIN;
    if (state->next && !ingest->run->trainer_track)
        ingest->run->trainer_track = file;
    ingest->event.wall_time = file->modified;
    while (state->next) {
        const struct json_node *entry = state->next;
        state->next = json_index_next(state->history, entry);
        state->hash = hash_entry(state->hash, entry);
        file->reader.offset = (uint64_t)(entry->text - state->json.text.data);
        if (!file->fingerprint)
            file->fingerprint = (uint32_t)state->hash | 1;
        if (is_new(ingest->run, state->hash) && !take_entry(ingest, entry))
            record_note_damage(&file->reader.lost, "an entry has no step", file->reader.offset);
        if (state->next && !task_has_time())
            return AGAIN;
    }
    end_state(state);
    return DONE;
}
