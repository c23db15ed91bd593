import { useLoaderData, useParams } from "react-router";

export function Component() {
  return (
    <article>
      <title>{`Item ${useParams().item}`}</title>
      <p>{useLoaderData().story}</p>
    </article>
  );
}
