// ./dev lint installs these packages outside the checkout, and names their folder in NODE_PATH.
const js = require("@eslint/js");
const stylistic = require("@stylistic/eslint-plugin");
const globals = require("globals");

const page = "src/views/html/page/**";

module.exports = [
	js.configs.recommended,
	{
		plugins: {stylistic},
		rules: {
			"eqeqeq": "error",
			"no-var": "error",
			"prefer-const": "error",
			"stylistic/indent": ["error", "tab"],
			"stylistic/max-len": ["error", {code: 120, tabWidth: 4}],
			"stylistic/no-trailing-spaces": "error",
			"stylistic/quotes": ["error", "double", {avoidEscape: true}],
			"stylistic/semi": "error",
		},
	},
	{files: [page + "/*.js"], languageOptions: {ecmaVersion: 2022, globals: globals.browser}},
	{ignores: [page], languageOptions: {globals: globals.node}},
];
