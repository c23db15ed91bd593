import { createRoot } from "react-dom/client";
import { createBrowserRouter, Link, RouterProvider, useLoaderData } from "react-router";

const list = (folder, names) => names.map((name) => <Link key={name} to={`/${folder}/${name}`}>{name}</Link>);
const loader = ({ request }) => fetch(`/api${new URL(request.url).pathname}`);

const router = createBrowserRouter([
  { path: "/", Component: () => list("shelves", [1, 2, 3]) },
  { path: "/shelves/:shelf", loader, Component: () => list("items", useLoaderData()) },
  { path: "/items/:item", loader, lazy: () => import("./item.jsx") },
  { path: "/search", lazy: () => import("./search.jsx") },
]);
createRoot(document.getElementById("root")).render(<RouterProvider router={router} />);
