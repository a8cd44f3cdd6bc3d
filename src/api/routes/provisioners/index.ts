import type { Route } from '../../route.ts'
import { seedRoutes } from './seeds.ts'
import { vendordataRoute } from './vendordata.ts'

export const provisionerRoutes: Route[] = [...seedRoutes, vendordataRoute]
