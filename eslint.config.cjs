// ./dev lint installs these packages outside the checkout, and names their folder in NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

const page = "src/views/html/page/**";

module.exports = [
	js.configs.recommended,
	{ rules: { eqeqeq: "error", "no-var": "error", "one-var": ["error", "never"], "prefer-const": "error" } },
	{ files: [page + "/*.js"], languageOptions: { ecmaVersion: 2023, globals: globals.browser } },
	{ ignores: [page], languageOptions: { globals: globals.node } },
];
