import type { Route } from '../../route.ts'

export const provisionerRoutes: Route[] = []
