// Requests to the server. Whatever goes wrong is a Failure, with the server's code or one of the page's own.

import { byId } from "./dom.js";

const MOST_SECONDS = 90;

export class Failure extends Error {
  constructor(code, { message = "", param = null, status = 0 } = {}) {
    super(message);
    Object.assign(this, { code, param, status });
  }
}

export async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("key").value) headers.Authorization = `Bearer ${byId("key").value}`;
  const request = { headers, signal: AbortSignal.timeout(1000 * MOST_SECONDS) };
  const sent = body ? { ...request, method: "POST", body: JSON.stringify(body) } : request;
  const response = await fetch(path, sent).catch(() => Promise.reject(new Failure("unreachable")));
  const answer = await response.json().catch(() => null);
  const result = answer?.data ?? answer?.results;
  if (response.ok && result) return result;
  throw new Failure(answer?.error?.code ?? "no_result", { ...answer?.error, status: response.status });
}
