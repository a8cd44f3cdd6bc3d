export { default } from '../machine/needs/host.ts'
