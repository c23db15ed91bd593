import { useEffect, useState } from "react";
import { useLocation } from "react-router";

import buoy from "./buoy.svg?no-inline";
import "./search.css";

/** @type {(path: string, type: string, body: string) => Promise<string>} */
const post = async (path, type, body) => {
  const reply = await fetch(path, { method: "POST", headers: { "Content-Type": type }, body });
  return (await reply.json()).found;
};

/** Asks in the ways that apps do, with the values that replay tools spell differently in their keys. */
const ask = (/** @type {string} */ kind) => {
  const query = "query Goods($kind: String!) { goods(kind: $kind) { name } }";
  const filter = { words: `café & ${kind} ~50% *`, after: "", sizes: [1, 2.5], brand: null, inStock: true };
  return Promise.all([
    post("/api/graphql", "application/json", JSON.stringify({ query, variables: { kind } })),
    post("/api/graphql", "application/json", JSON.stringify([{ query, variables: { kind: `old ${kind}` } }])),
    post("/api/search", "application/json", JSON.stringify(filter)),
    post("/api/search", "application/x-www-form-urlencoded", `${new URLSearchParams({ q: `café #1 ${kind}` })}`),
  ]);
};

export function Component() {
  const kind = useLocation().hash.slice(2) || "all";
  const [found, setFound] = useState([]);
  useEffect(() => void ask(kind).then(setFound), [kind]);
  return (
    <main className="search">
      <img src={buoy} alt="" />
      <a href="#/sails">Sails</a> <a href="#/ropes">Ropes</a>
      {found.map((line) => <p key={line}>{line}</p>)}
    </main>
  );
}
