import { signInPage } from "../accounts/sign-in.js";
import { Refused, api } from "./api.js";
import { loadCodedTexts } from "./coded-text.js";
import { fill } from "./dom.js";
import { AREAS, countWaiting, showNavigation } from "./navigation.js";
import { leave, repeat, show } from "./router.js";
import { session } from "./session.js";
import { loadWords } from "./words.js";

const COUNT_EVERY_MS = 10_000;

/** A link may carry the site's token. It leaves the address at once, and is traded for a session. */
function linkedToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

function showSignIn(fault) {
  leave();
  fill(document.querySelector("#nav"));
  fill(document.querySelector("#page"), signInPage(fault)).removeAttribute("aria-busy");
}

const token = linkedToken();
await Promise.all([loadWords(["shell", ...AREAS.map((area) => area.name)]), loadCodedTexts()]);
try {
  Object.assign(session, await (token ? api.post("session", { token }) : api.get("session")));
  session.clockOffsetMs = new Date(session.now) - Date.now();
  const signedIn = new AbortController();
  addEventListener("signedout", () => (signedIn.abort(), showSignIn()), { once: true });
  addEventListener("hashchange", () => (location.hash.startsWith("#token=") ? location.reload() : show()), { signal: signedIn.signal });
  showNavigation();
  show();
  repeat(COUNT_EVERY_MS, countWaiting, signedIn.signal);
  countWaiting().catch(() => {}); // the next try will say so
} catch (failure) {
  if (!(failure instanceof Refused)) throw failure;
  addEventListener("hashchange", () => location.reload());
  showSignIn(failure.code === "sign_in" ? null : failure.message);
}
