import { setParams } from "@/core/router";
import { Name } from "@/ui/controls";
import { lastSegment } from "@/views/graph/source";
import type { Frame } from "./api";
import { t } from "./strings";

/** A line of the job's source. Its place leads to all the nodes that it made. */
export function SourceLine({ frame: { file, line, code } }: { frame: Frame }) {
  if (!file && !code) return null;
  const place = `${file}:${line}`;
  return (
    <div class="debug-source">
      {file && (
        <button type="button" onClick={() => setParams({ q: place, kind: "" })}>
          <Name text={lastSegment(place)} title={`${place}\n${t.nodesOfLine}`} />
        </button>
      )}
      {code && <code>{code}</code>}
    </div>
  );
}
