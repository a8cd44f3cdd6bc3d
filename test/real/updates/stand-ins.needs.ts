export { default } from './upgrade.needs.ts'
