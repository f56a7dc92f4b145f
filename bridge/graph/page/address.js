// Keeps the reader's choices in the address, so that reload, Back and a shared link lead to the same view.

/** Only what differs from `home` is written, so the start has the page's plain address. */
function writeAddress(choices, home) {
  const changed = Object.entries(choices).filter(([name, value]) => value !== home[name]);
  const address = new URL(location);
  address.hash = new URLSearchParams(d3.sort(changed).map(([name, value]) => [name, value?.guid ?? value ?? ""]));
  if (address.hash !== location.hash) history.pushState(null, "", address);
}

/** A value that makes no sense here is left at its default. `isStale` tells that the page lacks a node that is named. */
function readAddress(graph, home) {
  const given = new URLSearchParams(location.hash.slice(1));
  const choices = { ...home };
  let isStale = false;
  for (const name of ["start", "selected"].filter((name) => given.has(name))) {
    choices[name] = graph.nodes.get(given.get(name)) ?? null;
    isStale ||= given.get(name) !== "" && !choices[name];
  }
  if (WAYS.includes(given.get("direction"))) choices.direction = given.get("direction");
  if (/^[1-9]\d{0,5}$/.test(given.get("depth"))) choices.depth = Number(given.get("depth"));
  return { choices, isStale };
}
