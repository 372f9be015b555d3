// Speaks to the API. A refusal is thrown as a Refused, whose message is in the reader's language.
import { codedMessage } from "./coded-text.js";
import { queryString } from "./dom.js";
import { known, language, t } from "./words.js";

export class Refused extends Error {
  constructor(status, problem) {
    // The API names an invalid field in English, so another language gives the reason alone. A form adds its label.
    const code = problem.code === "invalid" && language !== "en" ? "input" : problem.code;
    super(problem.detail || known(`error.${problem.code}`) ? codedMessage("error", { ...problem, code, text: problem.detail }) : t("error.server"));
    Object.assign(this, { status, code: problem.code, values: problem.values ?? {} });
  }
}

/** For pictures and downloads, which the session's cookie opens. */
export const apiUrl = (path, query) => `api/v1/${path}${queryString(query)}`;

async function call(method, path, body, query) {
  const json = body !== undefined && !(body instanceof Blob);
  const headers = { "X-Requested-With": "trapnest", "Content-Type": json ? "application/json" : "application/octet-stream" };
  const response = await fetch(apiUrl(path, query), { method, headers, body: json ? JSON.stringify(body) : body }).catch(() => {
    throw new Refused(0, { code: "offline" });
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const refused = new Refused(response.status, await response.json().catch(() => ({})));
  if (refused.code === "sign_in") dispatchEvent(new Event("signedout"));
  throw refused;
}

/**
 * A body is sent as JSON, or as it is if it is a File.
 * @type {ApiClient}
 */
export const api = {
  get: (path, query) => call("GET", path, undefined, query),
  post: (path, body, query) => call("POST", path, body, query),
  put: (path, body, query) => call("PUT", path, body, query),
  patch: (path, body, query) => call("PATCH", path, body, query),
  delete: (path, query) => call("DELETE", path, undefined, query),
  /** Every row of a paged list. */
  async all(path, query) {
    const items = [];
    let cursor = null;
    do {
      const page = await api.get(path, { ...query, limit: 1000, cursor });
      items.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return items;
  },
};
