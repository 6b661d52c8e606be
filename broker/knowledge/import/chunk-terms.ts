export { chunkTerms } from "../../store/terms/items.js";
