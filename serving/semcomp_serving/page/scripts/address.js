// The form's values live after the # of the address, which is not sent to any server. The API key never does.

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function writeAddress(values) {
  const hash = `#${new URLSearchParams(values)}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
}
