export { findChromium as default } from '../../lab/chromium.ts'
