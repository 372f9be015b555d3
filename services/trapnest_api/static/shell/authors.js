// Names the author of a change.
import { language, t } from "./words.js";

const SITE_TOKEN_NAME = "(site token)"; // as in accounts/roles.py

/**
 * Returns an account's name as it is, and the name that stands for the site's token in the reader's language.
 * @param {string} author
 */
export function authorName(author) {
  return author === SITE_TOKEN_NAME && language !== "en" ? t("site_token") : author;
}
