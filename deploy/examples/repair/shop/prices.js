const COUPONS = new Map([['SPRING', { percent: 10 }]]);

export function priceOf(amount, coupon) {
  if (!coupon) return amount;
  const { percent } = COUPONS.get(coupon);
  return (amount * (100 - percent)) / 100;
}
