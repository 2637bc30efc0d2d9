// A failure in the page's own words: the field's name, and a remedy that the page has.

import { byId } from "./dom.js";

function limit({ message }) {
  const [, count, unit] = message.match(/limit of ([\d,]+) (\w+)/) ?? [];
  return count ? `${count} ${unit === "tokens" ? "words and marks" : unit}` : "the model reads";
}

// `fields` leads from the API's names, such as input[0], to the form's. The remedy is "retry", "truncate" or none.
export function problem(failure, { fields = {} }) {
  const field = fields[failure.param] ?? Object.values(fields)[0] ?? "The text";
  const offered = byId("examples").querySelector(".example");
  switch (failure.code) {
    case "blank_text":
      return { message: `${field} has no words. Type some${offered ? ", or choose an example" : ""}.` };
    case "context_length_exceeded":
      return {
        message: `${field} is longer than ${limit(failure)}. Shorten it, or read its start.`,
        remedy: "truncate",
      };
    case "too_many_texts":
    case "too_many_tokens":
    case "body_too_large":
      return { message: "That is more text than the server takes at once. Remove some of it." };
    case "invalid_api_key":
      return { message: byId("key").value ? "That API key is wrong." : "This server needs its API key." };
    case "unreachable":
      return { message: "The server did not answer. Check your connection, and that it is running.", remedy: "retry" };
    case "no_result":
      return { message: `The server gave no result (HTTP ${failure.status}). It may be restarting.`, remedy: "retry" };
    default:
      return {
        message: failure.param in fields ? failure.message.replace(failure.param, () => field) : failure.message,
        remedy: failure.status >= 400 && failure.status < 429 ? null : "retry",
      };
  }
}
