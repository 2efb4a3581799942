import "./profile.css";
import type { ComponentChildren, ComponentType } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { getInfo } from "@/core/api";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { href, navigate, param, setParams } from "@/core/router";
import { useRuns } from "@/pages/runs/store";
import { Button, Copyable, Select } from "@/ui/controls";
import { Async, Banner, Empty } from "@/ui/states";
import { Tabs } from "@/ui/tabs";
import { type Extra, type Subject, useProfile } from "./api";
import { Arithmetic } from "./arithmetic";
import { Compare, otherRecording } from "./compare";
import { Input } from "./input";
import { Memory } from "./memory";
import { useProfileNow } from "./now";
import { Overview } from "./overview";
import { RecordingPicker, titleOf } from "./parts";
import { Ranks } from "./ranks";
import { Shapes } from "./shapes";
import { Steps } from "./steps";
import { Strategy } from "./strategy";
import { t } from "./strings";
import { Timeline } from "./timeline";

interface Tab {
  value: keyof typeof t.tabs;
  View: ComponentType<Subject>;
  isRecorded?(subject: Subject): boolean;
  /** A trace never has it, so it is not offered there. */
  onlyMindSpore?: boolean;
}

const has =
  (...extras: Extra[]) =>
  ({ device }: Subject) =>
    extras.some((extra) => device.has.includes(extra));

const TABS: Tab[] = [
  { value: "overview", View: Overview },
  { value: "steps", View: Steps, isRecorded: ({ device }) => device.steps > 0 },
  { value: "timeline", View: Timeline },
  { value: "memory", View: Memory, isRecorded: ({ device }) => device.peak_bytes !== null },
  { value: "ranks", View: Ranks, isRecorded: ({ profile }) => profile.devices.length > 1 },
  {
    value: "compare",
    View: Compare,
    isRecorded: ({ run, runs, profile }) =>
      !!param("base") || !!otherRecording(profile) || runs.some((id) => id !== run),
  },
  { value: "input", View: Input, isRecorded: has("queues", "pipeline", "cpu"), onlyMindSpore: true },
  { value: "arithmetic", View: Arithmetic, isRecorded: has("flops"), onlyMindSpore: true },
  { value: "shapes", View: Shapes, isRecorded: has("shapes"), onlyMindSpore: true },
  { value: "strategy", View: Strategy, isRecorded: has("strategy"), onlyMindSpore: true },
];

function RunPicker({ run, runs }: { run: string; runs: readonly string[] }) {
  return (
    <Select
      ofNames
      label={t.run}
      value={run}
      options={[...new Set([...runs, run])].map((id) => ({ value: id, label: titleOf(id) }))}
      onChange={(id) => navigate(href(["profile"], { run: id, tab: param("tab") }))}
    />
  );
}

interface OpenedProps {
  run: string;
  runs: readonly string[];
  profileNow: ComponentChildren;
}

function Opened({ run, runs, profileNow }: OpenedProps) {
  const loaded = useProfile(run, param("recording"));
  const profile = loaded.error ? undefined : loaded.data;
  const device = profile?.devices.find(({ id }) => id === param("device")) ?? profile?.devices[0];
  const subject = profile && device && { run, runs, profile, device };
  const tabs = TABS.filter(({ onlyMindSpore }) => !onlyMindSpore || profile?.kind === "mindspore");
  const { value, View } = tabs.find((tab) => tab.value === param("tab")) ?? (TABS[0] as Tab);
  const whyNot = (tab: Tab | undefined) =>
    !!subject && tab?.isRecorded?.(subject) === false && t.tabs[tab.value][subject.profile.kind];
  const missing = whyNot(tabs.find((tab) => tab.value === value));
  const showTab = (tab: string) => setParams({ tab, search: null });
  const showRecording = (recording: string | null) =>
    setParams({ recording, from: null, to: null, at: null, step: null, compared: null, by: null });
  useCommands(
    t.profile,
    tabs.map((tab) => ({ title: t.showTab(t.tabs[tab.value].title), run: () => showTab(tab.value) })),
  );
  return (
    <>
      <div class="toolbar">
        <RunPicker run={run} runs={runs} />
        {profile && <RecordingPicker label={t.recording} profile={profile} onChange={showRecording} />}
        {loaded.error && param("recording") && (
          <Button onClick={() => showRecording(null)}>{t.openNewest}</Button>
        )}
        {subject && subject.profile.devices.length > 1 && (
          <Select
            label={t.rank}
            value={subject.device.id}
            options={subject.profile.devices.map(({ id }) => ({
              value: id,
              label: id === subject.profile.slowest ? t.slowestRank(id) : id,
            }))}
            onChange={(id) => setParams({ device: id, from: null, to: null, compared: null, by: null })}
          />
        )}
        <Tabs
          label={t.views}
          value={value}
          options={tabs.map((tab) => ({
            value: tab.value,
            label: t.tabs[tab.value].title,
            disabled: whyNot(tab),
          }))}
          onChange={showTab}
        />
        <span class="grow" />
        {profileNow}
      </div>
      {profile?.unread[0] && (
        <Banner tone="warning">{t.unread(profile.unread.length, profile.unread[0].reason)}</Banner>
      )}
      {loaded.loading && !profile && <p class="profile-reading muted">{t.reading}</p>}
      <Async of={loaded}>
        {() => {
          if (!subject) return <Empty title={t.emptyProfile}>{t.emptyProfileHint}</Empty>;
          if (missing) return <Empty title={t.notRecorded}>{missing}</Empty>;
          return <View key={`${value} ${subject.profile.recording} ${subject.device.id}`} {...subject} />;
        }}
      </Async>
    </>
  );
}

function NoProfiles({ profileNow }: Pick<OpenedProps, "profileNow">) {
  const info = useResource(getInfo, []);
  const folder = info.data?.logdir ?? "LOGDIR";
  return (
    <Empty icon="chart" title={t.noProfiles}>
      <p>{t.noProfilesHint(folder)}</p>
      {profileNow}
      <Copyable text={t.recipe(JSON.stringify(`${folder}/base`))} />
    </Empty>
  );
}

export default function ProfilePage() {
  const list = useRuns();
  const runs = list.data?.runs.filter(({ profile }) => profile).map(({ id }) => id) ?? [];
  const run = param("run") || runs[0];
  // Once in the address, it stays open when a run appears that sorts before it.
  useLayoutEffect(() => {
    if (run && !param("run")) setParams({ run }, "replace");
  }, [run, param("run")]);
  const [profileNow, dialog] = useProfileNow();
  return (
    <>
      {run ? (
        <Opened key={run} run={run} runs={runs} profileNow={profileNow} />
      ) : (
        <Async of={list}>{({ listed }) => listed && <NoProfiles profileNow={profileNow} />}</Async>
      )}
      {dialog}
    </>
  );
}
