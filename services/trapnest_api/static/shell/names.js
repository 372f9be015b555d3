// Puts the names that the API gives in English into the reader's language. Their Chinese is in texts/names.zh.json.
//
// An English page shows each as it came, since that is how the site file, the logs and the commands spell it.
import { templateOf } from "./coded-text.js";
import { t } from "./words.js";

/**
 * Returns the name of a model's class. One that has no translation is the farm's own word, and stays.
 * @param {string} label
 */
export function speciesName(label) {
  return templateOf(`species.${label.toLowerCase()}`) ?? label;
}

/**
 * @param {string} client The service's name at the broker: `SERVICE`, or `SERVICE-BARN`.
 */
export function serviceName(client) {
  const [service, ...barnParts] = client.split("-");
  const name = templateOf(`service.${service}`);
  if (name === undefined) return client;
  if (barnParts.length === 0) return name;
  return t("service_of_barn", { service: name, barn: barnParts.join("-") });
}
