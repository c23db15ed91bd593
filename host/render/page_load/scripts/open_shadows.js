// Runs in the page's own world before its scripts, so that a closed shadow tree can be read too.
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply: (attach, element, [options]) => attach.call(element, { ...options, mode: "open" }),
});
