/** What a pane shows in place of its content, or above it. */
import type { ComponentChildren } from "preact";
import { ApiError } from "@/core/api";
import type { Resource } from "@/core/resource";
import { t } from "@/core/strings";
import { Button, classes, type Tone } from "./controls";
import { Icon, type IconName } from "./icon";

/** The title says what is missing, and the children what to do about it. */
export function Empty({
  icon,
  title,
  children,
}: {
  icon?: IconName;
  title: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="state" tabIndex={0}>
      <div class="empty">
        {icon && <Icon name={icon} />}
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function Failure({ error, onRetry }: { error: Error; onRetry(): void }) {
  return (
    <Empty icon="alert" title={t.failed}>
      <p role="alert">{error.message}</p>
      {error instanceof ApiError && error.code && <code>{t.errorCode(error.code)}</code>}
      <Button icon="refresh" onClick={onRetry}>
        {t.retry}
      </Button>
    </Empty>
  );
}

/** A mark along the top of the nearest `.fill` or pane, which appears after 200 ms. */
export const Progress = () => <div class="progress" role="progressbar" aria-label={t.loading} />;

/** The resource's content, dimmed while newer content loads; or its error. */
export function Async<T>({ of, children }: { of: Resource<T>; children(data: T): ComponentChildren }) {
  if (of.error) return <Failure error={of.error} onRetry={of.reload} />;
  return (
    <div class={classes("fill", of.loading && "stale")} aria-busy={of.loading}>
      {of.data !== undefined && children(of.data)}
      {of.loading && <Progress />}
    </div>
  );
}

interface BannerProps {
  tone: Tone;
  actions?: ComponentChildren;
  onClose?(): void;
  children: ComponentChildren;
}

export function Banner({ tone, actions, onClose, children }: BannerProps) {
  const grave = tone === "danger" || tone === "warning";
  return (
    <div class="banner" data-tone={tone} role={grave ? "alert" : "status"}>
      <Icon name={grave ? "alert" : "info"} />
      <span class="grow">{children}</span>
      {actions}
      {onClose && <Button kind="quiet" icon="close" title={t.close} onClick={onClose} />}
    </div>
  );
}
