// Saves the view as one file that needs no server.

/** JSON with no `<`, so that no text can end the element that holds it. @param {Data} own */
const asEmbedded = (own) => JSON.stringify(own).replaceAll("<", "\\u003c");

/** The server adds the requests of each incident and stall. Without it, what the page holds is saved. */
async function dataToSave() {
  if (failure) return data;
  try {
    const { answer } = await fetchData(`${scopeQuery(view)}&save=on`, new AbortController().signal);
    return answer;
  } catch {
    return data;
  }
}

/** @param {Data} own */
function offlinePage(own) {
  const copy = /** @type {HTMLElement} */ (blankPage.cloneNode(true));
  const policy = copy.querySelector("meta[http-equiv]");
  policy?.setAttribute("content", policy.getAttribute("content")?.replace("'self'", "'none'") ?? "");
  copy.querySelector("#data")?.replaceChildren(asEmbedded(own));
  return `<!doctype html>\n${copy.outerHTML}`;
}

async function save() {
  if (!hasReport()) return;
  const address = addressOf({ paused: "", theme: "" });
  const name = `kube-apiserver-${dateAndTime(span.to).replace(/\D/g, "-")}.html`;
  showProgress("Saving…");
  const page = offlinePage({ ...(await dataToSave()), is_served: false, saved_address: address });
  showProgress("");
  const anchor = make("a", "");
  anchor.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
