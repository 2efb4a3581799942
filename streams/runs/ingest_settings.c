/* Lightning's hparams.yaml, and Ultralytics' args.yaml. */
#include "proto/hparams.h"
#include "streams/runs/ingest.h"

json_t *ingest_settings_read(struct ingest *ingest, int fd)
{
    struct span text;
    return ingest_text_whole(ingest, fd, &text) ? hparams_from_yaml(text, &ingest->file->reader.lost) : NULL;
}

enum outcome ingest_settings(struct ingest *ingest, int fd)
{
    json_decref(ingest->file->lineage.user);
    ingest->file->lineage.user = ingest_settings_read(ingest, fd);
    return DONE;
}
