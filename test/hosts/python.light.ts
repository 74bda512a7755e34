import { python } from './products/python.js';
import { describeHost } from './support/scenarios.js';

describeHost("Python's mcp", python('mcp'), { acceptsForms: true });
describeHost("Python's mcp over HTTP+SSE", python('mcp'), { acceptsForms: true, path: '/sse', reconnectsByHand: true });
describeHost('FastMCP', python('fastmcp'), { acceptsForms: true });
