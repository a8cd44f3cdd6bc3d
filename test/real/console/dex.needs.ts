import { findChromium } from '../../lab/chromium.ts'
import { realProgram } from '../programs.ts'

export default async function dex() {
  await findChromium()
  return realProgram('Dex')
}
