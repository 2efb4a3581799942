import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/layout.css";
import "./shell/shell.css";
import { render } from "preact";
import { reconnect } from "./core/api";
import { listenForKeys } from "./core/commands";
import { followSessions } from "./core/sessions";
import { App } from "./shell/app";
import { loginFromAddress } from "./shell/login";

await loginFromAddress();
reconnect();
listenForKeys();
followSessions();
render(<App />, document.body.appendChild(document.createElement("div")));
