import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useRef, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { type Command, useCommands } from "@/core/commands";
import { t } from "@/core/strings";
import { Icon, type IconName } from "./icon";

export type Tone = "accent" | "danger" | "warning" | "good";

export const classes = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");

export interface ButtonProps {
  icon?: IconName;
  /** The tooltip, and the name of a button that has no text. */
  title?: string;
  keys?: string[];
  kind?: "primary" | "quiet" | "destructive";
  /** Why it cannot be used now. It stays focusable, so that the reason can be read. */
  disabled?: string | false;
  pressed?: boolean;
  submit?: boolean;
  popoverTarget?: string;
  onClick?(): void;
  children?: ComponentChildren;
}

export function Button({
  icon,
  title,
  keys,
  kind,
  disabled,
  pressed,
  submit,
  children,
  ...more
}: ButtonProps) {
  const hint = title && keys?.length ? `${title} (${keys.join(", ")})` : title;
  return (
    <button
      type={submit ? "submit" : "button"}
      class={classes("button", kind, children === undefined && "bare")}
      title={disabled || hint}
      aria-label={children === undefined ? title : undefined}
      aria-disabled={disabled ? true : undefined}
      aria-pressed={pressed}
      popovertarget={more.popoverTarget}
      onClick={(event) => (disabled ? event.preventDefault() : more.onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** The visible control of a command. */
export function CommandButton({ command, ...more }: { command: Command } & ButtonProps) {
  const { title, keys, disabled, run } = command;
  return <Button title={title} keys={keys} disabled={disabled} onClick={run} {...more} />;
}

export interface Option<T> {
  value: T;
  label: string;
  disabled?: string | false;
}

export interface ChoiceProps<T> {
  label: string;
  value: T;
  options: readonly Option<T>[];
  onChange(value: T): void;
}

/** One of a few, all in sight. */
export function Segmented<T>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map((option) => (
        <Button
          key={option.label}
          pressed={option.value === value}
          disabled={option.disabled}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </Button>
      ))}
    </div>
  );
}

interface SelectProps<T> extends ChoiceProps<T> {
  hideLabel?: boolean;
  /** The options are names, so the chosen one is shortened from the left. */
  ofNames?: boolean;
}

export function Select<T>({ label, value, options, onChange, hideLabel, ofNames }: SelectProps<T>) {
  const chosen = options.findIndex((option) => option.value === value);
  const name = ofNames ? options[chosen]?.label : undefined;
  return (
    <label class="field">
      {!hideLabel && <span class="muted">{label}</span>}
      <span class="select" data-name={name}>
        <select
          aria-label={label}
          title={name}
          value={chosen}
          onChange={({ currentTarget }) => {
            const option = options[currentTarget.selectedIndex];
            if (option) onChange(option.value);
          }}
        >
          {options.map((option, index) => (
            <option key={index} value={index} disabled={!!option.disabled}>
              {option.label}
            </option>
          ))}
        </select>
      </span>
    </label>
  );
}

export function Checkbox(props: {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ComponentChildren;
}) {
  return (
    <label class="field">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onInput(value: string): void;
  /** Whether `/` comes here. One field on a page should say so. */
  primary?: boolean;
  input?: Pick<InputHTMLAttributes, "onKeyDown" | "aria-controls" | "aria-activedescendant">;
}

export function SearchField({ label, value, onInput, primary, input }: SearchProps) {
  const field = useRef<HTMLInputElement>(null);
  const run = () => {
    field.current?.focus();
    field.current?.select();
  };
  useCommands(t.anywhere, primary ? [{ title: label, keys: ["/"], run }] : []);
  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        {...input}
      />
      {primary && <kbd>/</kbd>}
    </div>
  );
}

export function Badge({
  tone,
  title,
  children,
}: {
  tone?: Tone;
  title?: string;
  children: ComponentChildren;
}) {
  return (
    <span class="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

/** A name that is shortened from the left, since its end tells it from others. */
export function Name({ text, title = text }: { text: string; title?: string }) {
  return (
    <span class="name" title={title}>
      <bdi dir="ltr">{text}</bdi>
    </span>
  );
}

/** A command or a path, ready to copy. */
export function Copyable({ text }: { text: string }) {
  const shown = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState("");
  function copy() {
    // The clipboard API is missing on a plain http:// page of another host, which is where servers often are.
    if (shown.current) getSelection()?.selectAllChildren(shown.current);
    if (!document.execCommand("copy")) return;
    setCopied(text);
    announce(t.copied);
  }
  return (
    <div class="copyable">
      <pre ref={shown}>{text}</pre>
      <Button kind="quiet" icon={copied === text ? "check" : "copy"} title={t.copy} onClick={copy} />
    </div>
  );
}
