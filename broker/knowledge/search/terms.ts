// The store makes the terms, since its migrations have to make them again.
export { documentTerms, queryTerms, SLICE_LENGTH } from "../../store/terms/words.js";
