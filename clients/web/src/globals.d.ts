declare module "*.css";

/** The address of the graph layout worker's script, filled in by build.mjs. */
declare const LAYOUT_WORKER: string;
