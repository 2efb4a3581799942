const KEEP_MS = 60_000;

/** Saves a blob, or what the server has at a relative URL, as a file. */
export function download(content: Blob | string, fileName = ""): void {
  const link = document.createElement("a");
  link.href = typeof content === "string" ? content : URL.createObjectURL(content);
  link.download = fileName;
  link.click();
  if (typeof content !== "string") setTimeout(() => URL.revokeObjectURL(link.href), KEEP_MS);
}
