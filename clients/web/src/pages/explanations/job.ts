export const EXPLAINER = "v1/mindinsight/explainer";

export interface Job {
  train_id: string;
  status: string;
  classes: { label: string; sample_count: number; saliency_sample_count: number; hoc_sample_count: number }[];
  uncertainty: { enabled: boolean };
}
