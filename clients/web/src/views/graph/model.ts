import { batch, signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import { connection, serverEpoch } from "@/core/api";
import { type GraphSource, type Scope, scopesAround } from "./source";

/** What frameworks put at the top beside the one scope that people came for. */
const BESIDE_THE_MODEL = ["Gradients", "input", "output"];

/** Which scopes of a graph are open, and what they hold. The picture and the tree share one. */
export class GraphModel {
  /** The open scopes by path. It is empty until the top has come. */
  readonly open = signal<ReadonlyMap<string, Scope>>(new Map());
  readonly error = signal<Error | undefined>(undefined);
  readonly requests = signal(0);
  private readonly lifetime = new AbortController();
  private known = new Map<string, Promise<Scope>>();

  constructor(readonly source: GraphSource) {}

  private listing(path: string): Promise<Scope> {
    const listing = this.known.get(path) ?? this.source.scope(path, this.lifetime.signal);
    this.known.set(path, listing);
    return listing;
  }

  /** The scope, and those below it that are an only child. */
  private async chain(path: string): Promise<[string, Scope][]> {
    const scope = await this.listing(path);
    const [only, other] = scope.children.filter((child) => !BESIDE_THE_MODEL.includes(child.path));
    return [[path, scope], ...(only?.kind === "scope" && !other ? await this.chain(only.path) : [])];
  }

  private async add(load: () => Promise<[string, Scope][]>): Promise<void> {
    const { known } = this;
    this.requests.value = this.requests.peek() + 1;
    try {
      const scopes = await load();
      if (known !== this.known) return await this.add(load); // a refresh came between
      batch(() => {
        const open = this.open.peek();
        this.error.value = undefined;
        if (scopes.some(([path, scope]) => open.get(path) !== scope))
          this.open.value = new Map([...open, ...scopes]);
      });
    } catch (error) {
      known.clear();
      const keepsView = connection.peek() !== "open" && this.open.peek().size > 0;
      if (!this.lifetime.signal.aborted && !keepsView) this.error.value = error as Error;
    } finally {
      this.requests.value = this.requests.peek() - 1;
    }
  }

  expand(path: string): Promise<void> {
    return this.add(() => this.chain(path));
  }

  /** Closes the scope and those in it. The top stays open. */
  collapse(path: string): void {
    const stays = (other: string) => !other || (path !== "" && !`${other}/`.startsWith(`${path}/`));
    this.open.value = new Map([...this.open.value].filter(([other]) => stays(other)));
  }

  toggle(path: string): void {
    if (this.open.value.has(path)) this.collapse(path);
    else this.expand(path);
  }

  /** Lists those of the paths that are scopes, level by level, so that none is asked for that is gone. */
  private async descend(wanted: ReadonlySet<string>, path = ""): Promise<[string, Scope][]> {
    const scope = await this.listing(path);
    const inner = scope.children.filter((child) => child.kind === "scope" && wanted.has(child.path));
    const below = await Promise.all(inner.map((child) => this.descend(wanted, child.path)));
    return [[path, scope], ...below.flat()];
  }

  /** Opens the scopes around a node. */
  reveal(path: string): Promise<void> {
    return this.add(() => this.descend(new Set(scopesAround(path))));
  }

  /** Asks for the open scopes again, as when their hits have changed. */
  refresh(): Promise<void> {
    this.known = new Map();
    return this.add(() =>
      this.open.peek().size ? this.descend(new Set(this.open.peek().keys())) : this.chain(""),
    );
  }

  close(): void {
    this.lifetime.abort();
  }
}

/** A new model whenever `identity` changes. A new `revision` refreshes it, and `selected` is kept in sight. */
export function useGraphModel(
  create: () => GraphSource,
  identity: readonly unknown[],
  selected: string,
  revision?: unknown,
): GraphModel {
  const model = useMemo(() => new GraphModel(create()), identity);
  useEffect(() => () => model.close(), [model]);
  useLayoutEffect(() => void model.refresh(), [model, revision, serverEpoch.value]);
  useLayoutEffect(() => void model.reveal(selected), [model, selected, serverEpoch.value]);
  return model;
}
