import { useState } from "preact/hooks";
import { getInfo, postJson, reconnect } from "@/core/api";
import { useResource } from "@/core/resource";
import { navigate } from "@/core/router";
import { t } from "@/core/strings";
import { Button } from "@/ui/controls";
import { Dialog } from "@/ui/overlays";

async function login(token: string): Promise<void> {
  await postJson("api/v1/login", { token });
  await reconnect();
}

/** Takes the token from `#token=…`, and keeps it out of the history. */
export async function loginFromAddress(): Promise<void> {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return;
  navigate("#/runs", "replace");
  try {
    await login(decodeURIComponent(token));
  } catch {
    // The first request that is refused brings up the form.
  }
}

/** The reload leaves nothing of the server's on the screen. */
async function logout(): Promise<void> {
  await postJson("api/v1/logout", {});
  location.reload();
}

export function SignOut() {
  const { data } = useResource((abort) => getInfo(abort), []);
  return data?.has_token ? (
    <Button kind="quiet" onClick={() => logout().catch(() => reconnect())}>
      {t.signOut}
    </Button>
  ) : null;
}

export function Login() {
  const [token, setToken] = useState("");
  const [refusal, setRefusal] = useState("");
  function submit(event: Event) {
    event.preventDefault();
    login(token.trim()).catch((error: Error) => setRefusal(error.message));
  }
  return (
    <Dialog title={t.tokenTitle}>
      <form class="stack padded" onSubmit={submit}>
        <p class="muted">{t.tokenHint}</p>
        <div class="row">
          <input
            data-focus
            class="grow"
            type="password"
            autocomplete="current-password"
            aria-label={t.token}
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
          <Button submit kind="primary">
            {t.signIn}
          </Button>
        </div>
        <p class="danger" role="alert">
          {refusal}
        </p>
      </form>
    </Dialog>
  );
}
