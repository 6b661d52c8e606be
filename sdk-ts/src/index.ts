export { Code, TenonError, type TenonErrorOptions, type Violation } from "./errors.js";
