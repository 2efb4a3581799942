import { t } from "@/core/strings";
import { Empty } from "@/ui/states";

export default function RunsPage() {
  return <Empty icon="chart" title={t.runs} />;
}
