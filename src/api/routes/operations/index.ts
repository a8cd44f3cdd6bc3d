import type { Route } from '../../route.ts'
import { doctorRoute } from './doctor.ts'
import { incidentRoutes } from './incidents.ts'
import { nodeRoutes } from './nodes.ts'

export const operationRoutes: Route[] = [...nodeRoutes, ...incidentRoutes, doctorRoute]
