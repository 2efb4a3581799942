export const t = {
  chart: (name: string) => `Chart of ${name}. The arrow keys move its cursor.`,
  values: (name: string) => `Values of ${name}`,
  noPoints: "No points in this range",
  reaches: (value: string) => `reaches ${value}`,
  outliers: (value: string) => `Stretch the scale to the outliers, which reach ${value}`,
  more: (count: number) => `and ${count} more`,
  curve: "Curve",
  axes: { step: "Step", time: "Time", relative: "After", index: "At", number: "At" },
  value: "Value",
  smoothed: "Smoothed",
  min: "Min",
  max: "Max",
};
