import { computed } from "@preact/signals";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { announcement, remarked } from "@/core/announce";
import { connection, reconnect } from "@/core/api";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { currentHref, href, navigate, route } from "@/core/router";
import { sessions } from "@/core/sessions";
import { t } from "@/core/strings";
import { theme, toggleTheme } from "@/core/theme";
import { Badge, Button, CommandButton } from "@/ui/controls";
import { Icon } from "@/ui/icon";
import { Banner, Empty, Failure, Progress } from "@/ui/states";
import { Help } from "./help";
import { Login, SignOut } from "./login";
import { PAGES, type Page } from "./pages";
import { Palette } from "./palette";

/** A page's link leads back to the view that was left there. */
const lastVisits = new Map<string, string>();
const linkTo = (page: Page) => lastVisits.get(page.path) ?? href([page.path]);

/** Of the live jobs, where one that is paused outranks the others. */
const jobState = computed(() => {
  const states = sessions.value?.filter(({ source }) => source === "live").map(({ state }) => state) ?? [];
  if (states.includes("waiting")) return "paused";
  return states.includes("running") || states.includes("sending") ? "running" : undefined;
});

function JobBadge() {
  const state = jobState.value;
  return state ? <Badge tone={state === "paused" ? "warning" : "good"}>{t[state]}</Badge> : null;
}

function Title({ page }: { page: Page | undefined }) {
  const title = [jobState.value === "paused" && t.jobPaused, page?.title, t.product]
    .filter(Boolean)
    .join(" · ");
  // A tab in the background paints nothing, so an effect that waits for a paint would be late.
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);
  return null;
}

function Bar({ page }: { page: Page | undefined }) {
  const [dialog, setDialog] = useState<"palette" | "help">();
  const close = () => setDialog(undefined);
  const linked = PAGES.filter(({ under }) => !under);
  const palette = { title: t.commands, keys: ["Ctrl+K"], run: () => setDialog("palette") };
  const help = { title: t.help, keys: ["?"], run: () => setDialog("help") };
  const switchTheme = { title: t.toggleTheme, run: toggleTheme };
  useCommands(t.anywhere, [
    palette,
    help,
    switchTheme,
    ...linked.map((target) => ({ title: t.goTo(target.title), run: () => navigate(linkTo(target)) })),
  ]);
  return (
    <header class="bar">
      <span class="brand">
        <Icon name="logo" />
        {t.product}
      </span>
      <nav class="tabs" aria-label={t.pages}>
        {linked.map((target) => (
          <a
            key={target.path}
            class="tab"
            href={linkTo(target)}
            aria-current={target.path === (page?.under ?? page?.path) ? "page" : undefined}
          >
            {target.title}
            {target.path === "debug" && <JobBadge />}
          </a>
        ))}
      </nav>
      <span class="grow" />
      <Button kind="quiet" icon="search" onClick={palette.run}>
        {t.commands} <kbd>Ctrl+K</kbd>
      </Button>
      <CommandButton kind="quiet" icon={theme.value === "dark" ? "sun" : "moon"} command={switchTheme} />
      <CommandButton kind="quiet" icon="help" command={help} />
      <SignOut />
      {dialog === "palette" && <Palette onClose={close} />}
      {dialog === "help" && <Help onClose={close} />}
    </header>
  );
}

function Content({ page }: { page: Page }) {
  const module = useResource(page.load, []);
  const [crash, recover] = useErrorBoundary((error) => console.error(error));
  if (crash) return <Failure error={crash} onRetry={recover} />;
  // A browser remembers that a module failed to load, so only a reload tries again.
  if (module.error) return <Failure error={new Error(t.pageFailed)} onRetry={() => location.reload()} />;
  return module.data ? <module.data.default /> : <Progress />;
}

const Remark = () =>
  remarked.value ? (
    <div class="tooltip remark" aria-hidden="true">
      {remarked.value}
    </div>
  ) : null;

export function App() {
  const [name] = route.value.path;
  const page = name ? PAGES.find(({ path }) => path === name) : PAGES[0];
  if (page) lastVisits.set(page.path, currentHref());
  return (
    <div class="app">
      <Title page={page} />
      <Bar page={page} />
      {connection.value === "lost" && (
        <Banner tone="warning" actions={<Button onClick={() => reconnect()}>{t.retryNow}</Button>}>
          {t.serverLost}
        </Banner>
      )}
      {connection.value === "locked" && <Login />}
      <main class="fill">
        <h1 class="unseen">{page?.title ?? t.product}</h1>
        {page ? (
          <Content key={page.path} page={page} />
        ) : (
          <Empty title={t.noSuchPage}>{t.noSuchPageHint}</Empty>
        )}
      </main>
      <Remark />
      <div class="unseen" aria-live="polite">
        {announcement}
      </div>
    </div>
  );
}
