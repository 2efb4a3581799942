import { t } from "@/core/strings";
import { Empty } from "@/ui/states";

export default function DebuggerPage() {
  return <Empty icon="graph" title={t.debugger} />;
}
