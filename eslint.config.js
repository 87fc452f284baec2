import js from "@eslint/js";
import unsanitized from "eslint-plugin-no-unsanitized";
import globals from "globals";

// The plugin refuses the calls that would turn a user's text into markup.
export default [js.configs.recommended, unsanitized.configs.recommended, { languageOptions: { globals: globals.browser } }];
