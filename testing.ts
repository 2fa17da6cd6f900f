export { mockResource } from "./components/mocks";
