import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tests/serve/**"], languageOptions: { globals: globals.node } },
  { files: ["host/render/**"], languageOptions: { sourceType: "script" } },
  // This version of ESLint does not count a use in JSX.
  {
    files: ["**/*.jsx"],
    languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^[A-Z]" }] },
  },
];
