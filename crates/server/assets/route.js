// The page's addresses: `#/`, `#/asks/ID`, `#/many`, `#/history`, `#/history/ID` and `#/admin`.

export function route() {
  const [, first, id] = /^#\/(\w+)(?:\/([\w-]+))?$/.exec(location.hash) ?? [];
  const view = first === "history" || first === "admin" ? first : "waiting";
  return { view, id: (first === "asks" || first === "history") && id ? id : null, isBulk: first === "many" };
}

/**
 * The address of the present list, with or without an ask opened.
 * @param {string | null} id
 */
export function addressOf(id) {
  if (route().view === "history") return id ? `#/history/${id}` : "#/history";
  return id ? `#/asks/${id}` : "#/";
}

/**
 * Goes to an address at once. Setting `location.hash` would leave the last ask's controls live until its event came.
 * @param {string} address
 */
export function go(address) {
  if (address !== location.hash) history.pushState(null, "", address);
  window.dispatchEvent(new PopStateEvent("popstate"));
}
